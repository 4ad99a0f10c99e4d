# What KULTA's CRD demands beyond the names and types in types.go.
required: [spec]
properties:
  spec:
    required: [selector, template, strategy]
    properties:
      advisor:
        properties:
          level: {enum: ["Off", Context, Advised, Planned, Driven]}
      selector:
        properties:
          matchExpressions: {items: {required: [key, operator]}}
      strategy:
        properties:
          simple:
            properties:
              analysis: &analysis
                properties:
                  failurePolicy: {enum: [Pause, Continue, Rollback]}
                  metrics: {items: {required: [name, threshold]}}
          canary:
            required: [stableService, canaryService]
            properties:
              analysis: *analysis
              trafficRouting: &routing
                properties:
                  gatewayAPI: {required: [httpRoute]}
          blueGreen:
            required: [activeService, previewService]
            properties:
              analysis: *analysis
              trafficRouting: *routing
          abTesting:
            required: [variantAService, variantBService, variantBMatch]
            properties:
              trafficRouting: *routing
              variantBMatch:
                properties:
                  cookie: {required: [name, value]}
                  header:
                    required: [name, value]
                    properties:
                      type: {enum: [Exact, RegularExpression]}
              analysis:
                properties:
                  metrics:
                    items:
                      required: [name, direction]
                      properties:
                        direction: {enum: [lower, higher]}
      # The CRD declares a quantity as a string, where Kubernetes takes a number too.
      template:
        properties:
          spec:
            properties:
              overhead: &quantities {additionalProperties: {type: string}}
              containers: &containers
                items:
                  properties:
                    resources: &resources
                      properties: {limits: *quantities, requests: *quantities}
                    env:
                      items:
                        properties:
                          valueFrom: &divided
                            properties:
                              resourceFieldRef: {properties: {divisor: {type: string}}}
              initContainers: *containers
              volumes:
                items:
                  properties:
                    emptyDir: {properties: {sizeLimit: {type: string}}}
                    downwardAPI: &downward {properties: {items: {items: *divided}}}
                    projected:
                      properties:
                        sources: {items: {properties: {downwardAPI: *downward}}}
                    ephemeral:
                      properties:
                        volumeClaimTemplate:
                          properties:
                            spec: {properties: {resources: *resources}}
